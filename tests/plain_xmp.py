"""Photos and XMP written by hand, for tests that need no exiftool."""

from xml.sax.saxutils import escape

from PIL import Image

NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
}


def packet(properties):
    declared = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in NAMESPACES.items())
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {declared}>{properties}</rdf:Description></rdf:RDF></x:xmpmeta>'
    )


def bag(name, items):
    return (
        f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{escape(item)}</rdf:li>' for item in items)}</rdf:Bag></{name}>"
    )


def keyworded_photo(path, *keywords, colour="green"):
    """A JPEG with its keywords as Lightroom saves them."""
    names = dict.fromkeys(name for keyword in keywords for name in keyword.split("|"))
    xmp = packet(bag("dc:subject", names) + bag("lr:hierarchicalSubject", keywords)).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (16, 16), colour).save(path, **({"xmp": xmp} if keywords else {}))
    return path
