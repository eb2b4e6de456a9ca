import json
from collections import defaultdict
from pathlib import Path

import numpy as np

blocks = [block.splitlines() for block in Path("inputs/melt.data").read_text().split("\n\n")]
box = np.ptp(np.loadtxt(blocks[2], usecols=(0, 1)), axis=1) / 10
mass_of_type = dict(np.loadtxt(blocks[4]))
atoms = np.loadtxt(blocks[6])
position = {int(atom[0]): atom[3:] / 10 for atom in atoms}
mass = {int(atom[0]): mass_of_type[atom[2]] for atom in atoms}
bonded = defaultdict(set)
for one, other in np.loadtxt(blocks[8], usecols=(2, 3), dtype=int):
    bonded[one].add(other)
    bonded[other].add(one)

# Atom ids do not follow the backbone, and a chain is wider than half the box: walk it bond by bond.
ends = {atom for atom, partners in bonded.items() if len(partners) == 1}
end_to_end, gyration, bond_lengths = [], [], []
while ends:
    chain = [ends.pop()]
    while onward := bonded[chain[-1]] - set(chain[-2:]):
        chain.append(onward.pop())
    ends.remove(chain[-1])
    steps = np.diff([position[atom] for atom in chain], axis=0)
    steps -= box * np.round(steps / box)
    path = np.vstack([np.zeros(3), steps.cumsum(axis=0)])
    weights = [mass[atom] for atom in chain]
    centred = path - np.average(path, axis=0, weights=weights)
    end_to_end.append(path[-1] @ path[-1])
    gyration.append(np.average((centred**2).sum(axis=1), weights=weights))
    bond_lengths.extend(np.linalg.norm(steps, axis=1))

result = {
    "rms_end_to_end_nm": np.sqrt(np.mean(end_to_end)),
    "rms_gyration_radius_nm": np.sqrt(np.mean(gyration)),
    "characteristic_ratio": sum(end_to_end) / (len(bond_lengths) * np.mean(bond_lengths) ** 2),
}
Path("result.json").write_text(json.dumps(result, indent=2))
print(json.dumps(result))
