"""The clinic's views. They parse requests and render responses; `services` holds the writes."""
