"""The measurements that benchmark.py and gpu_check.py print."""
