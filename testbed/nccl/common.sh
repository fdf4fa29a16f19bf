# shellcheck shell=bash
# Shared by the scripts of this folder.
set -euo pipefail

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$(readlink -m "${BUILD:-$here/../../build}")
# shellcheck source=testbed/command.sh
source "$here/../command.sh"
[[ ! ${BUILD:-} ]] || rocelab=${ROCELAB:-$build/app/rocelab}
export ROCELAB=$rocelab

refuse() {
    echo "${0##*/}: $*" >&2
    exit 2
}

ranks=${RANKS:-4}
[[ $ranks =~ ^[1-9][0-9]*$ ]] || refuse "RANKS is '$ranks': give the number of hosts to run on"
[[ -x $ROCELAB ]] || refuse "there is no $ROCELAB: run testbed/build"

require_library() {
    [[ -f ${NCCL_LIBRARY:-} ]] || refuse "set NCCL_LIBRARY to the libnccl.so.2 of NCCL 2.32.3. To get it:
    micromamba create -y -p ~/nccl -c conda-forge nccl=2.32.3
    export NCCL_LIBRARY=~/nccl/lib/libnccl.so.2"
}
