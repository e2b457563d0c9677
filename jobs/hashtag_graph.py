"""spark-submit jobs/hashtag_graph.py --help"""

from polarspark.cli import launch

if __name__ == "__main__":
    launch("hashtag-graph")
