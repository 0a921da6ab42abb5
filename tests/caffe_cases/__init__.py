"""Small Caffe networks, by where their right results come from."""

from caffe_nets import CaffeNet

from . import defined, layers, networks

BY_OPENCV = layers.CASES | networks.CASES
BY_DEFINITION = defined.CASES


def net_of(name):
    """The network, and what its case returned."""
    net = CaffeNet()
    return net, (BY_OPENCV | BY_DEFINITION)[name](net)
