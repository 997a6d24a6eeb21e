"""`mix`: one dataset of a robot's episodes and the clips mined for it. Start reading at mix.py."""
