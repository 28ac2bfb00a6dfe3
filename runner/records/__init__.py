"""What crosses the layers: frozen, typed records. Imports nothing else of ours."""
