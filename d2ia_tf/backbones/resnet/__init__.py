"""timm's plain ResNets: one embedding per photo, and no text side."""
