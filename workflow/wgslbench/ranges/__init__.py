"""Serve a range of sizes with a few plans, by tracing the op's planner."""

from wgslbench.ranges.buckets import Region, cut
from wgslbench.ranges.families import BucketPlanner

__all__ = ["BucketPlanner", "Region", "cut"]
