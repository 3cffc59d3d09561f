apiVersion: v2
name: zaroz
description: Pools, allocation and load balancing for game servers
# `make dist` sets both versions.
version: 0.0.0
appVersion: dev
# The -0 admits the versions of managed clusters, such as v1.32.3-eks-4096722.
kubeVersion: ">=1.32.0-0"
