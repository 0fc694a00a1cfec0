include(GNUInstallDirs)

set(data ${CMAKE_INSTALL_DATADIR}/sidehare)
install(TARGETS sidehare COMPONENT daemon)
install(DIRECTORY config/ DESTINATION ${data} COMPONENT daemon)
install(DIRECTORY proto/sidehare DESTINATION ${data}/proto COMPONENT daemon)
install(FILES docs/sidehare.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        COMPONENT daemon)
# systemd looks in lib, whatever the platform's folder for libraries is.
install(FILES deploy/systemd/sidehare.service deploy/systemd/sidehare@.service
        DESTINATION lib/systemd/system COMPONENT daemon)

# Only for the .deb: dpkg keeps an edited file, which `cmake --install` would not.
install(FILES config/sidehare.yaml DESTINATION /etc/sidehare
        COMPONENT deb EXCLUDE_FROM_ALL)
file(STRINGS scripts/packages/embedded.txt embedded REGEX "^[^#]")
foreach(package ${embedded})
  install(FILES /usr/share/doc/${package}/copyright RENAME copyright.${package}
          TYPE DOC COMPONENT deb EXCLUDE_FROM_ALL)
endforeach()
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND gzip -9nf
  \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_MANDIR}/man1/sidehare.1\")"
        COMPONENT deb EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} sidehare daemon /
                                 ${PROJECT_BINARY_DIR} sidehare deb /)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
    WORLD_READ WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Sidehare project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "RabbitMQ sidecar with a gRPC API")
set(CPACK_PACKAGE_DESCRIPTION
    "Holds an application's RabbitMQ connections, declares its topology, and\nlets it publish and consume through gRPC.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For amqps://, for useradd, and for the unit's kill.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, passwd, procps")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst postrm prerm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
     PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
