"""The studies behind ``noisymetric bench``. Not a public interface."""
