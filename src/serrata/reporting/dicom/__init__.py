"""Results as DICOM objects: overlays, segmentations and structured reports."""
