"""`--like`: rank the sources' episodes by how well they match a target's. search.py runs these steps.

1. target.py trims, cuts and describes the target, in the way that the sources were.
2. distances.py measures how far each of the sources' episodes is from each of the target's.
3. matching.py says which are near enough to match, and spreads the order over the target's behaviours.

The sources are described without a thought of the target, so their features and verdicts serve every target.
"""
