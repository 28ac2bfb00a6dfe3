"""One job on one device: inputs, checks, sampling and the stream pipeline."""
