"""What all methods share: runs, fitting, checkpoints, TensorBoard, devices and evaluation."""
