"""SigLIP 2: embeddings of a photo, of its regions and of texts, in one space."""
