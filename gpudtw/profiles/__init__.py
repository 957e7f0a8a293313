"""Each stretch's nearest neighbour in a long recording, and the nearest and the furthest of those."""

from gpudtw.profiles.api import Discords, Motifs, Profile, discords, motifs, profile

__all__ = ["Discords", "Motifs", "Profile", "discords", "motifs", "profile"]
