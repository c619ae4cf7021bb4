"""Lets pip build from the repository's root, by running setuptools in client/."""

import os

from setuptools.build_meta import *  # noqa: F403

os.chdir("client")
