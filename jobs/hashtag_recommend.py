"""spark-submit jobs/hashtag_recommend.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("hashtag-recommend")
