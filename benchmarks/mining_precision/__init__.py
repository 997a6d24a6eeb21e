"""Does mining find the same motion, and nothing else, in real recordings?"""
