"""It ignores algo.gamma, algo.activation and algo.target_kl."""

import hydra
from fit import fit
from omegaconf import OmegaConf


@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(config):
    print(OmegaConf.to_yaml(config))
    fit(config.algo.lr, config.algo.hidden, config.centre, config.algo.loss)


if __name__ == "__main__":
    main()
