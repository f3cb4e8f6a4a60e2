"""Read photographs, masks, tables and manifests; write outputs atomically."""
