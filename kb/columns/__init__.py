"""Large relations as numpy columns. Imported on first use, so that small jobs never load numpy."""
