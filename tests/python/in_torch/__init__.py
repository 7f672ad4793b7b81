"""What the ranks of a job of torch.distributed run. test_torch.py starts the jobs."""
