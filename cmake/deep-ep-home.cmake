# The home of deep_ep is a folder for PYTHONPATH. Its modules forward to the Python package, which
# chooses its device when it is imported, so the folders of all devices are alike.
foreach(homes lib/anyshmem package/homes)
  foreach(device ${ANYSHMEM_DEVICES})
    set(home ${PROJECT_BINARY_DIR}/${homes}/deep_ep-${device})
    anyshmem_home_file(deep_ep/__init__.py "from anyshmem.deep_ep import *\n")
    foreach(module buffer utils)
      anyshmem_home_file(deep_ep/${module}.py "from anyshmem.deep_ep.${module} import *\n")
    endforeach()
  endforeach()
endforeach()
