"""The default backbone's tokenizer, cut down to what one text can use. The whole takes seconds to load."""

import io
import json
from pathlib import Path

import numpy as np

from d2ia_tf.backbones.cache import file_checksum
from d2ia_tf.backbones.litert import Converted

_SPACE = "▁"
_END = "."  # NumPy would drop a token's last NULs.


def part_for(tokenizer_file: Path, text: str) -> str:
    """The JSON of a tokenizer that encodes `text` alike, since only merges into its substrings can apply."""
    path = Converted("tokens", [file_checksum(tokenizer_file), 1], 1).path(lambda: _index_of(tokenizer_file))
    with np.load(path) as index:
        tokens, ids, merges, rest = (index[name] for name in ("tokens", "ids", "merges", "rest"))
    spaced, settings = text.replace(" ", _SPACE), json.loads(rest.tobytes())
    parts = {
        spaced[start : start + size] for start in range(len(spaced)) for size in range(1, tokens.itemsize)
    }
    parts |= {
        *(token["content"] for token in settings["added_tokens"]),
        *(f"<0x{byte:02X}>" for byte in range(256)),
    }
    parts.add("\t")  # It stands in for its byte, which has no token.
    wanted = [(part + _END).encode(errors="replace") for part in parts]
    places = np.minimum(np.searchsorted(tokens, wanted), len(tokens) - 1)
    names = {
        int(ids[place]): token.decode()[:-1]
        for place, token in zip(places, wanted, strict=True)
        if tokens[place] == token
    }
    usable = merges[np.isin(merges[:, 0], list(names))].tolist()
    settings["model"]["vocab"] = {name: id for id, name in names.items()}
    settings["model"]["merges"] = [
        [names[left], names[right]] for _, left, right in usable if left in names and right in names
    ]
    return json.dumps(settings)


def _index_of(tokenizer_file: Path) -> bytes:
    settings = json.loads(tokenizer_file.read_bytes())
    vocabulary, pairs = settings["model"].pop("vocab"), settings["model"].pop("merges")
    tokens = np.array([(token + _END).encode() for token in vocabulary])
    order = np.argsort(tokens)
    merges = np.array(
        [[vocabulary[part] for part in (left + right, left, right)] for left, right in pairs], np.int32
    )
    rest = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    np.savez(
        file := io.BytesIO(),
        tokens=tokens[order],
        ids=np.array(list(vocabulary.values()))[order],
        merges=merges,
        rest=rest,
    )
    return file.getvalue()
