"""What the ranks of a job with anyshmem.deep_ep run. test_experts.py starts the jobs."""
