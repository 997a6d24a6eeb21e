TINY_ACT = [
    "--policy.device=cpu",
    "--policy.pretrained_backbone_weights=null",
    "--policy.dim_model=32",
    "--policy.dim_feedforward=32",
    "--policy.n_encoder_layers=1",
    "--policy.n_vae_encoder_layers=1",
    "--policy.chunk_size=8",
    "--policy.n_action_steps=8",
    "--trackio.enable=false",  # With a Hub token, lerobot would log to a Space.
    "--steps=2",
    "--batch_size=4",
    "--num_workers=0",
]
TINY_ACT_OF_ANY_CHUNK = [flag for flag in TINY_ACT if not flag.startswith(("--policy.chunk", "--policy.n_action"))]
