"""The build backend of the repository's root: setuptools, at work in client/."""

import os

from setuptools.build_meta import *  # noqa: F403

os.chdir("client")
