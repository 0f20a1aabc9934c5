"""D²IA-GAN (Wu et al., CVPR 2018)."""
