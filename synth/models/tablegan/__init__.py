"""TableGAN (Park et al., VLDB 2018), as the CTGAN paper's benchmark ran it."""

from synth.models.tablegan.model import Tablegan

build = Tablegan
