from setuptools import find_packages, setup

# The shipped tagger lives at the top level, and is installed inside the package.
setup(
    packages=[*find_packages(include=["d2ia_tf*"]), "d2ia_tf.checkpoints"],
    package_dir={"d2ia_tf": "d2ia_tf", "d2ia_tf.checkpoints": "checkpoints"},
)
