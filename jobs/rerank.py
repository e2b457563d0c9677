"""spark-submit jobs/rerank.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("rerank")
