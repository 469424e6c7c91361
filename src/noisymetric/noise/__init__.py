"""Simulators of wrong labels and wrong pair marks."""

from noisymetric.noise.simulate import flip_labels, flip_marks, sample_pairs

__all__ = ["flip_labels", "flip_marks", "sample_pairs"]
