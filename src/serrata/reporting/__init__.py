"""Results in; HTML, SVG and CSV out."""
