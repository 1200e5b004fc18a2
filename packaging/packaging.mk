# make install, uninstall, deb, rpm and image. Included by the Makefile.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/dwell
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
ZSHDIR ?= $(DATADIR)/zsh/site-functions
# The program looks here, whatever the prefix.
CONFIG = /etc/dwell/dwell.conf

VERSION := $(shell sed -n 's/^.define DWELL_VERSION "\(.*\)"/\1/p' lib/base/version.h)
DEB_VERSION ?= $(VERSION)
DEB_MAINTAINER ?= The dwell authors <dwell@dwell.invalid>
DEB = $(BUILD)/dwell_$(DEB_VERSION)_$(ARCH:x86_64=amd64).deb

PACKAGING = $(BUILD)/packaging
SHARED_FILES := $(shell find $(wildcard packaging/grafana packaging/fleet) /dev/null -type f)
DOC_FILES := $(shell find README.md CHANGELOG.md CONTRIBUTING.md docs -type f)
# Each is SOURCE:DIRECTORY_VARIABLE:NAME. A source that ends in .in has its @NAMES@ filled in.
INSTALLED = packaging/dwell.service.in:UNITDIR:dwell.service \
	packaging/dwell.sysusers:SYSUSERSDIR:dwell.conf \
	$(PACKAGING)/dwell.1.in:DATADIR:man/man1/dwell.1 \
	packaging/dwell.bash:DATADIR:bash-completion/completions/dwell \
	packaging/dwell.zsh:ZSHDIR:_dwell \
	$(foreach file,$(SHARED_FILES),$(file):DATADIR:$(file:packaging/%=dwell/%)) \
	$(foreach file,$(DOC_FILES) LICENSE,$(file):DOCDIR:$(file))
source_of = $(word 1,$(subst :, ,$(1)))
target_of = $(DESTDIR)$($(word 2,$(subst :, ,$(1))))/$(word 3,$(subst :, ,$(1)))
FILL = sed -e 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|; s|@VERSION@|$(VERSION)|'
PACKAGE_INPUTS = $(BUILD)/dwell packaging/dwell.conf packaging/packaging.mk \
	$(foreach entry,$(INSTALLED),$(call source_of,$(entry)))

define install_entry
@$(if $(filter %.in,$(call source_of,$(1))),$(FILL),cat) $(call source_of,$(1)) | \
	install -D -m 644 /dev/stdin '$(call target_of,$(1))'

endef

.PHONY: install install-files uninstall deb rpm image

install: all
	@$(MAKE) -s install-files
ifeq ($(DESTDIR),)
	@echo 'Installed under $(PREFIX). To create the user and start the daemon, run as root:'
	@echo '  systemd-sysusers $(SYSUSERSDIR)/dwell.conf'
	@echo '  systemctl daemon-reload && systemctl enable --now $(UNITDIR)/dwell.service'
endif

install-files: $(PACKAGE_INPUTS)
	@install -D -m 755 $(BUILD)/dwell '$(DESTDIR)$(BINDIR)/dwell'
	$(foreach entry,$(INSTALLED),$(call install_entry,$(entry)))
	@[ -e '$(DESTDIR)$(CONFIG)' ] || install -D -m 644 packaging/dwell.conf '$(DESTDIR)$(CONFIG)'

# History, the user and a config file that was changed stay.
uninstall:
	@rm -f '$(DESTDIR)$(BINDIR)/dwell' $(foreach entry,$(INSTALLED),'$(call target_of,$(entry))')
	@! cmp -s packaging/dwell.conf '$(DESTDIR)$(CONFIG)' || rm '$(DESTDIR)$(CONFIG)'
	@for dir in '$(DESTDIR)$(DOCDIR)' '$(DESTDIR)$(DATADIR)/dwell' '$(DESTDIR)$(dir $(CONFIG))'; do \
		[ ! -d "$$dir" ] || find "$$dir" -type d -empty -delete; \
	done

$(PACKAGING)/dwell.1.in: packaging/dwell.1.in packaging/man-commands $(BUILD)/dwell
	@mkdir -p $(@D)
	@packaging/man-commands $(BUILD)/dwell >$(@D)/commands.roff
	@sed -e '/^@COMMANDS@$$/{r $(@D)/commands.roff' -e 'd}' $< >$@

deb: all
	@$(MAKE) -s $(DEB)
	@echo 'Install it with: sudo apt-get install $(abspath $(DEB))'

$(DEB): $(PACKAGING)/debian.tar packaging/build-deb $(wildcard packaging/debian/*)
	@echo "  DEB   $@"
	@packaging/build-deb $< '$(DEB_VERSION)' '$(DEB_MAINTAINER)' $(@D)

# It packs what `make` has built in this folder.
rpm: all
	@rpmbuild -bb --quiet --build-in-place $(RPM_FLAGS) --define 'dwell_version $(VERSION)' \
		--define '_topdir $(abspath $(PACKAGING))/rpm' --define '_rpmdir $(abspath $(BUILD))' \
		--define '_build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' packaging/dwell.spec
	@echo 'Install it with: sudo dnf install $(abspath $(BUILD))/dwell-$(VERSION)-*.rpm'

image: all
	@$(MAKE) -s -W packaging/build-image $(BUILD)/dwell-image.tar
	@echo 'Load $(IMAGE) with: docker load -i $(BUILD)/dwell-image.tar'

# What the program opens as it runs: libraries, the reader of UTF-16, and certificates.
IMAGE ?= localhost/dwell:$(VERSION)
LIBRARY_DIR = $(dir $(realpath $(shell $(CC) -print-file-name=libc.so.6)))
IMAGE_FILES = $(wildcard $(addprefix $(LIBRARY_DIR),libcapstone.so.? libpfm.so.4 libcurl.so.4 \
	libdebuginfod.so.1 libmicrohttpd.so.12 gconv/UTF-16.so gconv/gconv-modules) \
	/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt)
$(BUILD)/dwell-image.tar: $(BUILD)/dwell packaging/build-image
	@echo "  IMAGE $@"
	@packaging/build-image '$(IMAGE)' $@ $< $(IMAGE_FILES)

# The installed files, as Debian lays them out and as `make install` does.
layout_debian = PREFIX=/usr ZSHDIR=/usr/share/zsh/vendor-completions
layout_local = PREFIX=/usr/local
$(PACKAGING)/%.tar: $(PACKAGE_INPUTS)
	@root=$$(mktemp -d) && trap 'rm -rf "$$root"' EXIT && \
		$(MAKE) -s install-files $(layout_$*) DESTDIR="$$root" && \
		tar -C "$$root" --owner=0 --group=0 -cf $@ $$(ls "$$root")

test-programs: $(PACKAGING)/dwell.deb $(PACKAGING)/local.tar $(BUILD)/dwell-image.tar

$(PACKAGING)/dwell.deb: $(DEB)
	@cp $< $@
