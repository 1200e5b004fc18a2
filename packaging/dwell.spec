# `make rpm` builds this in the checkout, and defines dwell_version.
%global debug_package %{nil}
%global units %{_prefix}/lib/systemd/system

Name:           dwell
Version:        %{dwell_version}
Release:        1%{?dist}
Summary:        Always-on eBPF tracing daemon
License:        MIT
Source0:        dwell-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make clang bpftool protobuf-c-compiler binutils-devel libpfm-devel
BuildRequires:  pkgconfig(glib-2.0) >= 2.68 pkgconfig(libcurl) >= 7.76 pkgconfig(libbpf) >= 1.1
BuildRequires:  pkgconfig(libelf) pkgconfig(libdw) pkgconfig(libdebuginfod) pkgconfig(capstone)
BuildRequires:  pkgconfig(libprotobuf-c) pkgconfig(sqlite3) pkgconfig(jansson)
BuildRequires:  pkgconfig(libzstd) pkgconfig(zlib) pkgconfig(liblzma) pkgconfig(libseccomp)
BuildRequires:  pkgconfig(libmicrohttpd) pkgconfig(libsystemd)
# These are opened only when they are needed.
Requires:       capstone libcurl.so.4()(64bit) libdebuginfod.so.1()(64bit) libmicrohttpd.so.12()(64bit)
Recommends:     libpfm
Requires(post): systemd
Requires(preun): systemd
Requires(postun): systemd

%description
dwell accounts for where every thread's wall-clock time goes (running, waiting
for a CPU, blocked), on unmodified programs and without frame pointers. It
keeps history on the host, names the function to look at, and serves pprof
over HTTP. It needs the BPF features of Linux 6.1, with BTF.

%prep
%setup -q

%build
make

%install
make install-files PREFIX=%{_prefix} DESTDIR=%{buildroot}

%post
systemd-sysusers %{_prefix}/lib/sysusers.d/dwell.conf
if [ "$1" = 1 ]; then systemctl --no-reload preset dwell.service || :; fi

%preun
if [ "$1" = 0 ]; then systemctl --no-reload disable --now dwell.service || :; fi

%postun
if [ "$1" -ge 1 ]; then systemctl daemon-reload && systemctl try-restart dwell.service || :; fi

%files
%{_bindir}/dwell
%{units}/dwell.service
%{_prefix}/lib/sysusers.d/dwell.conf
%dir /etc/dwell
%config(noreplace) /etc/dwell/dwell.conf
%{_datadir}/dwell
%{_datadir}/bash-completion/completions/dwell
%{_datadir}/zsh/site-functions/_dwell
%{_datadir}/man/man1/dwell.1*
%doc %{_datadir}/doc/dwell
