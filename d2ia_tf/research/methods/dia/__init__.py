"""DIA (Wu et al., CVPR 2017)."""
