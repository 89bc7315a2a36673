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

# on_pci_bus(TREE NAME DRIVER VENDOR DEVICE): comes first, for UCX and libfabric, which look there.
function(on_pci_bus tree name driver vendor device)
  set(root "${MOCK_SYSFS}/${tree}")
  set(slot devices/pci0000:00/0000:00:01.0)
  file(REMOVE_RECURSE "${root}")
  file(WRITE "${root}/${slot}/vendor" "${vendor}\n")
  file(WRITE "${root}/${slot}/device" "${device}\n")
  file(MAKE_DIRECTORY "${root}/${slot}/infiniband/${name}" "${root}/class/infiniband"
    "${root}/bus/pci/drivers/${driver}")
  file(CREATE_LINK ../../../bus/pci/drivers/${driver} "${root}/${slot}/driver" SYMBOLIC)
  file(CREATE_LINK ../../../0000:00:01.0 "${root}/${slot}/infiniband/${name}/device" SYMBOLIC)
  file(CREATE_LINK ../../${slot}/infiniband/${name} "${root}/class/infiniband/${name}" SYMBOLIC)
endfunction()

on_pci_bus(adapter mlx5_0 mlx5_core 0x15b3 0x1017)
on_pci_bus(efa efa_0 efa 0x1d0f 0xefa1)
foreach(tree mlx5 both adapter)
  mock_device(${tree} 0 mlx5_0 v000015B3d00001017 "1: CA")
endforeach()
foreach(tree efa both)
  mock_device(${tree} 1 efa_0 v00001D0Fd0000EFA1 "7: unspecified")
endforeach()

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
