# mock_device(TREE NUMBER NAME PCI_ID NODE_TYPE): a device in the sysfs tree of MOCK_DEVICE=TREE.
set(MOCK_SYSFS "${CMAKE_CURRENT_BINARY_DIR}/sysfs")
function(mock_device tree number name pci_id node_type)
  set(verbs "${MOCK_SYSFS}/${tree}/class/infiniband_verbs")
  set(device "${MOCK_SYSFS}/${tree}/class/infiniband/${name}")
  file(WRITE "${verbs}/abi_version" "6\n")
  file(WRITE "${verbs}/uverbs${number}/abi_version" "1\n")
  file(WRITE "${verbs}/uverbs${number}/dev" "1:3\n")
  file(WRITE "${verbs}/uverbs${number}/ibdev" "${name}\n")
  file(WRITE "${device}/node_type" "${node_type}\n")
  file(WRITE "${device}/node_guid" "0200:0000:0000:0001\n")
  file(WRITE "${device}/device/modalias" "pci:${pci_id}sv0sd0\n")
  file(WRITE "${device}/ports/1/gids/0" "fe80:0000:0000:0000:0200:0000:0000:0001\n")
  file(WRITE "${device}/ports/1/pkeys/0" "0xffff\n")
endfunction()
foreach(tree mlx5 both)
  mock_device(${tree} 0 mlx5_0 v000015B3d00001017 "1: CA")
endforeach()
foreach(tree efa both)
  mock_device(${tree} 1 efa_0 v00001D0Fd0000EFA1 "7: unspecified")
endforeach()

# With MOCK_ADAPTER the device lies on a PCI bus, where UCX looks to learn that it is a ConnectX.
set(pci "${MOCK_SYSFS}/adapter/devices/pci0000:00/0000:00:01.0")
file(WRITE "${pci}/vendor" "0x15b3\n")
file(WRITE "${pci}/device" "0x1017\n")
file(MAKE_DIRECTORY "${pci}/infiniband/mlx5_0" "${MOCK_SYSFS}/adapter/class/infiniband")
file(CREATE_LINK ../../../0000:00:01.0 "${pci}/infiniband/mlx5_0/device" SYMBOLIC)
file(CREATE_LINK ../../devices/pci0000:00/0000:00:01.0/infiniband/mlx5_0
  "${MOCK_SYSFS}/adapter/class/infiniband/mlx5_0" SYMBOLIC)
mock_device(adapter 0 mlx5_0 v000015B3d00001017 "1: CA")

add_library(mock-kernel SHARED adapter.c commands.c efa.c kernel.c mlx5.c
  hca/completions.c hca/devx.c hca/faults.c hca/firmware.c hca/keys.c hca/requester.c
  hca/responder.c hca/table.c hca/verbs.c)
target_compile_definitions(mock-kernel PRIVATE MOCK_SYSFS="${MOCK_SYSFS}")
target_compile_options(mock-kernel PRIVATE -U_FORTIFY_SOURCE)
target_link_libraries(mock-kernel PUBLIC verbs_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(rig STATIC pair.c rig.c)
target_link_libraries(rig PUBLIC PkgConfig::IBVERBS Threads::Threads)

add_executable(loop-traffic traffic.c)
target_link_libraries(loop-traffic PRIVATE rig)
add_executable(mock-traffic traffic.c)
target_compile_definitions(mock-traffic PRIVATE MOCK)
target_link_libraries(mock-traffic PRIVATE rig mock-kernel)
