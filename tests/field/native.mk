# The programs in tests/field/native. A file in chains/ is named for the way it was built, in at
# most the 15 bytes that the kernel keeps.

NATIVE = $(BUILD)/field/native
# Debian's, not one that rustup has put first in the path.
RUSTC ?= /usr/bin/rustc

C_CHAINS = $(foreach linker,bfd lld mold,clang-$(linker)-pie \
		$(addprefix gcc-$(linker)-,pie fixed static spie)) \
	gcc-bfd-fp clang-lld-fp musl-bfd-pie musl-bfd-static gxx-bfd-pie clangxx-lld-pie
CHAINS = $(C_CHAINS) $(addprefix library-,bfd lld mold) moved-mmap moved-mremap rust rust-fp
TEST_PROGRAMS += $(addprefix $(NATIVE)/chains/,$(CHAINS))

chain_gcc = gcc
chain_clang = $(CLANG)
chain_musl = musl-gcc
chain_gxx = g++ -x c++
chain_clangxx = $(CLANG) -x c++
chain_pie = -fPIE -pie
chain_fixed = -fno-PIE -no-pie
chain_static = -static
chain_spie = -fPIE -static-pie
chain_fp = -fno-omit-frame-pointer -momit-leaf-frame-pointer
chain_base_bfd = -Ttext-segment
chain_base_lld = --image-base
chain_base_mold = --image-base
chain_part = $(word $(1),$(subst -, ,$*))
CHAIN_SOURCES = tests/field/native/chain.c tests/workloads/truth.h

$(addprefix $(NATIVE)/chains/,$(C_CHAINS)): $(NATIVE)/chains/%: $(CHAIN_SOURCES)
	@mkdir -p $(@D)
	@$(chain_$(call chain_part,1)) $(WORKLOAD_FLAGS) -fuse-ld=$(call chain_part,2) \
		$(chain_$(call chain_part,3)) -o $@ $<

$(NATIVE)/chain-%.so: $(CHAIN_SOURCES)
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) -shared -fPIC -fuse-ld=$* -Wl,$(chain_base_$*)=0x30000000 -o $@ $<

$(NATIVE)/chains/library-%: $(NATIVE)/chain-%.so
	@mkdir -p $(@D)
	@gcc -o $@ $(abspath $<)

$(NATIVE)/move-%.so: tests/field/native/move_text.c
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) $(if $(filter mremap,$*),-DBY_MREMAP) -shared -fPIC -o $@ $<

$(NATIVE)/chains/moved-%: $(CHAIN_SOURCES) $(NATIVE)/move-%.so
	@mkdir -p $(@D)
	@gcc $(WORKLOAD_FLAGS) -fuse-ld=lld -o $@ $< -Wl,--no-as-needed $(abspath $(lastword $^))

$(NATIVE)/chains/rust $(NATIVE)/chains/rust-fp: tests/field/native/chain.rs
	@mkdir -p $(@D)
	@$(RUSTC) -O -g -C force-frame-pointers=$(if $(filter %-fp,$@),yes,no) -o $@ $<
	@objcopy --remove-section .debug_aranges $@

TEST_PROGRAMS += $(addprefix $(NATIVE)/,old new old.so new.so changes brood rhythms)

$(addprefix $(NATIVE)/,old new old.so new.so): tests/field/native/work.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -DWORK=$(basename $(@F))_work $(if $(suffix $@),-shared -fPIC) -o $@ $<

$(addprefix $(NATIVE)/,changes brood rhythms): $(NATIVE)/%: tests/field/native/%.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $<

TEST_PROGRAMS += $(NATIVE)/callbacks

$(NATIVE)/callbacks: tests/field/native/callbacks.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@musl-gcc $(WORKLOAD_FLAGS) -o $@ $<

TEST_PROGRAMS += $(NATIVE)/fibers

$(NATIVE)/fibers: tests/field/native/fibers.c tests/workloads/truth.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -o $@ $< -lboost_context
