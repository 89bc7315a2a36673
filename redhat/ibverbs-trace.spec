%bcond_without check

# Plug-ins and the private core are nothing for other packages to depend on.
%global __provides_exclude_from ^%{_libdir}/(libibverbs|ibverbs-trace|ibprof)/.*$
%global __requires_exclude ^libibvtrace-core\\.so.*$
# The fronts name their libraries by path, so their package lists what they need.
%global __requires_exclude_from ^%{_libdir}/ibverbs-trace/autoload/.*$
%global update_driver %{_datadir}/ibverbs-trace/update-driver

Name:           ibverbs-trace
Version:        0.1.0
Release:        1%{?dist}
Summary:        Tracing, diagnosis and profiling of RDMA verbs programs
License:        BSD-2-Clause OR GPL-2.0-only
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  cmake >= 3.18
BuildRequires:  gcc
BuildRequires:  golang-github-cpuguy83-md2man
BuildRequires:  pkgconfig(babeltrace2)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(libibmad)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(lttng-ctl) >= 2.13
BuildRequires:  pkgconfig(lttng-ust) >= 2.13
BuildRequires:  pkgconfig(ncursesw)
%if %{with check}
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  pkgconfig(librdmacm)
%endif
ExclusiveArch:  x86_64 aarch64

%description
Records what unmodified RDMA programs do, and explains their failures.

%package -n libibverbs-trace
Summary:        LTTng tracepoints for every libibverbs provider
Requires:       libibverbs-trace-core%{?_isa} = %{version}-%{release}
Requires:       libibverbs%{?_isa} >= 37
Requires:       lttng-ust%{?_isa} >= 2.13
Requires(post): coreutils
Requires(post): grep
Recommends:     lttng-tools

%description -n libibverbs-trace
A trace library for each libibverbs provider, and the loader through which
libibverbs finds them. They record each work request, completion and control
call of an unmodified program. The data path runs as before until someone
records.

%package -n libibverbs-trace-autoload
Summary:        Trace NCCL, UCX and libfabric with nothing preloaded
Requires:       glibc >= 2.32
Requires:       libibverbs%{?_isa} >= 37
Requires:       libibverbs-trace%{?_isa} = %{version}-%{release}

%description -n libibverbs-trace-autoload
Programs that load libmlx5 or libefa themselves, as NCCL, UCX and libfabric
do, are otherwise traced only if the tracer is preloaded. This package puts a
small library of the same name ahead of each on the library path. That front
loads the real library and the tracer. No file of rdma-core is changed.

Beware of tools that copy or bind the host's libraries into a container by
name, as Apptainer can. They take the front for the real library, and programs
in the container then fail to start unless the real one is there too, at the
same path as on the host.

%package -n libibverbs-trace-tools
Summary:        Record RDMA programs and explain their failures
Requires:       libibprof%{?_isa} = %{version}-%{release}
Requires:       libibverbs-provider-shm%{?_isa} = %{version}-%{release}
Requires:       libibverbs-trace%{?_isa} = %{version}-%{release}
Requires:       lttng-tools >= 2.13

%description -n libibverbs-trace-tools
The ibvtrace command turns a recording into latencies, a timeline and the cause
of a failure. It also profiles verbs calls, and reads the fabric's port
counters and links.

%package -n libibverbs-provider-shm
Summary:        A libibverbs device in shared memory
Requires:       libibverbs%{?_isa} >= 37

%description -n libibverbs-provider-shm
A verbs device, shm0, through which processes of one user reach each other. It
needs no adapter, kernel module or privilege, and is as strict as hardware, for
testing RDMA code. Only programs that preload it see the device.

%package -n libibverbs-trace-core
Summary:        Hooks into libibverbs for tracing and profiling

%description -n libibverbs-trace-core
The private library that the tracepoints and the profiler of ibverbs-trace
share. It needs only the C library.

%package -n libibprof
Summary:        Profiler of RDMA verbs calls
Requires:       libibverbs-trace-core%{?_isa} = %{version}-%{release}
Requires:       libibvtrace-stage%{?_isa} = %{version}-%{release}

%description -n libibprof
Counts and times each libibverbs call of an unmodified program, and can inject
errors. It has the interface and the settings of the original libibprof, and
needs no LTTng.

%package -n libibvtrace-stage
Summary:        Timers for an RDMA program's own stages
Requires:       libibverbs-trace-core%{?_isa} = %{version}-%{release}

%description -n libibvtrace-stage
A program marks its stages with this library, and they appear in the profiles
and recordings of ibverbs-trace.

%package -n libibprof-devel
Summary:        Development files for the profiler of RDMA verbs calls
Requires:       libibprof%{?_isa} = %{version}-%{release}
Requires:       libibvtrace-stage%{?_isa} = %{version}-%{release}

%description -n libibprof-devel
Headers and pkg-config files for libibprof and libibvtrace-stage, and a prefix
for programs that are configured --with-ibprof.

%prep
%autosetup

%build
# The scriptlets see to the driver file.
%cmake -DENABLE_LTTNG=1 -DDRIVER_DIR= -DINSTALL_AUTOLOAD=1 -DBUILD_TESTING=%{with check} \
       -DCMAKE_INSTALL_DOCDIR=%{_docdir}/libibverbs-trace-tools
%cmake_build

%install
%cmake_install
install -D buildlib/update-driver %{buildroot}%{update_driver}
install -m 644 README.md docs/*.md docs/*.png %{buildroot}%{_docdir}/libibverbs-trace-tools
install -D -m 644 /dev/null %{buildroot}%{_sysconfdir}/libibverbs.d/trace.driver

%check
%if %{with check}
# The other tests need daemons, namespaces or a virtual machine.
%ctest --tests-regex '^unit/'
%endif

%post -n libibverbs-trace
%{update_driver} || :

%preun -n libibverbs-trace
if [ "$1" = 0 ]; then %{update_driver} --remove || :; fi

%postun -n libibverbs-trace
# The script is still there after an upgrade, or for another architecture.
if [ -x %{update_driver} ]; then %{update_driver} || :; fi

%triggerin -n libibverbs-trace -- libibverbs
%{update_driver} || :

%triggerpostun -n libibverbs-trace -- libibverbs
%{update_driver} || :

# glibc's own trigger does not watch the fronts' folder.
%post -n libibverbs-trace-autoload -p /sbin/ldconfig

%postun -n libibverbs-trace-autoload -p /sbin/ldconfig

%files -n libibverbs-trace
%dir %{_sysconfdir}/libibverbs.d
%ghost %{_sysconfdir}/libibverbs.d/trace.driver
%dir %{_libdir}/libibverbs
%{_libdir}/libibverbs/lib*trace-rdmav*.so
%{_datadir}/ibverbs-trace/

%files -n libibverbs-trace-autoload
%config(noreplace) %{_sysconfdir}/ld.so.conf.d/*-ibverbs-trace.conf
%{_libdir}/ibverbs-trace/autoload/
%{_libdir}/libibverbs/libibvtrace-autoload-*.so

%files -n libibverbs-trace-tools
%doc %{_docdir}/libibverbs-trace-tools/
%{_bindir}/ibvtrace
%{_libdir}/ibverbs-trace/ibvtrace-*
%{_datadir}/bash-completion/
%{_mandir}/man1/ibvtrace*.1*
%{_mandir}/man7/*.7*

%files -n libibverbs-provider-shm
%license LICENSE LICENSE.GPL-2.0
%dir %{_libdir}/libibverbs
%{_libdir}/libibverbs/libshm-rdmav*.so

%files -n libibverbs-trace-core
%license LICENSE LICENSE.GPL-2.0
%dir %{_libdir}/ibverbs-trace
%{_libdir}/ibverbs-trace/libibvtrace-core.so

%files -n libibprof
%{_libdir}/libibprof.so.0

%files -n libibvtrace-stage
%{_libdir}/libibvtrace-stage.so.1

%files -n libibprof-devel
%{_includedir}/ibvtrace/
%{_libdir}/ibprof/
%{_libdir}/libibprof.so
%{_libdir}/libibvtrace-stage.so
%{_libdir}/pkgconfig/*.pc
%{_mandir}/man3/*.3*

%changelog
* Fri Dec 25 2026 The ibverbs-trace maintainers <maintainers@ibverbs-trace.invalid> - 0.1.0-1
- Initial package
