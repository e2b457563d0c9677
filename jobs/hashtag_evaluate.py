"""spark-submit jobs/hashtag_evaluate.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("hashtag-evaluate")
