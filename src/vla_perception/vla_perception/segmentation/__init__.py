"""Segmentation: from depth images to clusters of points."""
