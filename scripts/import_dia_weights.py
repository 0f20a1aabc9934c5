"""Turns the DIA authors' weights into a tagger; the same as `d2ia import-dia`."""

import sys

from d2ia_tf.cli import main

if __name__ == "__main__":
    main(["import-dia", *sys.argv[1:]])
