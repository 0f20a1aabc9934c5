"""Trains and compares the methods; the same as `d2ia reproduce`."""

import sys

from d2ia_tf.cli import main

if __name__ == "__main__":
    main(["reproduce", *sys.argv[1:]])
