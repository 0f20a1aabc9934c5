"""A SigLIP 2 in transformers' layout, small and with random weights."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, HIDDEN, LAYERS, PATCH, GRID, LENGTH = 32, 48, 1, 4, 14, 64


def write_tiny_siglip(folder, seed=0, grid=GRID):
    tokens = ["<pad>", "<eos>", *(f"<0x{byte:02X}>" for byte in range(256))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    model = {"type": "BPE", "vocab": vocabulary, "merges": [], "byte_fallback": True}
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))

    random, weights = np.random.default_rng(seed), {}

    def table(name, *shape, scale=1.0):
        weights[name] = random.normal(0, scale, shape).astype(np.float32)

    def dense(name, outputs, *inputs, join="."):
        table(f"{name}{join}weight", outputs, *inputs, scale=1.5 * np.prod(inputs) ** -0.5)
        table(f"{name}{join}bias", outputs, scale=0.02)

    def norm(name):
        table(f"{name}.weight", WIDTH, scale=0.1)
        table(f"{name}.bias", WIDTH, scale=0.02)
        weights[f"{name}.weight"] += 1

    def mlp(name):
        dense(f"{name}.fc1", HIDDEN, WIDTH)
        dense(f"{name}.fc2", WIDTH, HIDDEN)

    for tower, length in (("vision_model", grid**2), ("text_model", LENGTH)):
        table(f"{tower}.embeddings.position_embedding.weight", length, WIDTH, scale=0.1)
        for layer in (f"{tower}.encoder.layers.{index}" for index in range(LAYERS)):
            for part in ("q", "k", "v", "out"):
                dense(f"{layer}.self_attn.{part}_proj", WIDTH, WIDTH)
            norm(f"{layer}.layer_norm1")
            norm(f"{layer}.layer_norm2")
            mlp(f"{layer}.mlp")
    dense("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    norm("vision_model.post_layernorm")
    table("vision_model.head.probe", 1, 1, WIDTH, scale=0.3)
    dense("vision_model.head.attention.in_proj", 3 * WIDTH, WIDTH, join="_")
    dense("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    norm("vision_model.head.layernorm")
    mlp("vision_model.head.mlp")
    table("text_model.embeddings.token_embedding.weight", len(tokens), WIDTH)
    # Or the padding would drown a short text, and all words would be alike.
    weights["text_model.embeddings.token_embedding.weight"][0] = 0
    norm("text_model.final_layer_norm")
    dense("text_model.head", WIDTH, WIDTH)
    save_file(weights, folder / "model.safetensors")

    tower = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
    vision = tower | {"image_size": PATCH * grid, "patch_size": PATCH}
    config = {"model_type": "siglip", "text_config": tower, "vision_config": vision}
    (folder / "config.json").write_text(json.dumps(config))
    return folder
