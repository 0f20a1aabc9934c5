"""Running a tagger without TensorFlow: requests, streaming, records and their printing."""
