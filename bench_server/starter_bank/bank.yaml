name: Starter bank
description: Computational materials science on small, mostly synthetic inputs. No question needs a judge.
