"""spark-submit jobs/depolarize.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("depolarize")
