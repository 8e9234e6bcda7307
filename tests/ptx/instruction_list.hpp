#pragma once

// Every instruction that computes something, in all its forms.

#include <vector>

namespace testing_kjit::ptx {

/// `<a,b>` in the text stands for each of its choices, in which a backslash is a comma. `@0`
/// repeats the first choice. `$0` and on are the results and then the operands; with no `$`, they
/// follow the name in order.
///
/// `types` lists the results, `=`, and the operands, with `*N` for several. T is the last type in
/// the name, S the one before, and W is T twice as wide. A `~` asks for tame values: no infinities
/// or NaNs, and for `~u32`, up to 70.
struct Forms {
  const char* text;
  const char* types;
  /// For approximate instructions: the error allowed, relative and absolute.
  double relative = 0;
  double absolute = 0;
};

// clang-format off
#define INTEGERS ".<s,u><16,32,64>"
#define ROUNDINGS ".<rn,rz,rm,rp>"
#define HALVES ".<f16,f16x2>"
#define BRAINS ".<bf16,bf16x2>"
#define ANY_TWO_OF_FOUR(bits) "and.b32 t0," bits ",0x55555555; or.b32 t0,t0,0x88888888;"
#define REAL_RELATIONS ".<eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan>"

inline const std::vector<std::vector<Forms>> families = {{
    // Integers.
    {"<add,sub,min,max,mul.lo,mul.hi,div,rem>" INTEGERS, "T = T T"},
    {"<add,sub>.sat.s32", "T = T T"},
    {"mul.wide.<s,u><16,32>", "W = T T"},
    {"<mad.lo,mad.hi,sad>" INTEGERS, "T = T T T"},
    {"mad.wide.<s,u><16,32>", "W = T T W"},
    {"<mad,mad24>.hi.sat.s32", "T = T T T"},
    {"mul24.<lo,hi>.<s,u>32", "T = T T"},
    {"mad24.<lo,hi>.<s,u>32", "T = T T T"},
    {"<abs,neg>.s<16,32,64>", "T = T"},
    {"dp4a.<s,u>32.<s,u>32", "T = T T T"},
    {"dp2a.<lo,hi>.<s,u>32.<s,u>32", "T = T T T"},
    {"add.cc.u32 $0,$3,$4; addc.cc.u32 $1,$4,$5; addc.u32 $2,$5,$3;", "u32*3 = u32*3"},
    {"sub.cc.u32 $0,$3,$4; subc.cc.u32 $1,$4,$5; subc.u32 $2,$5,$3;", "u32*3 = u32*3"},
    {"add.cc.s64 $0,$3,$4; addc.cc.s64 $1,$4,$5; addc.s64 $2,$5,$3;", "s64*3 = s64*3"},
    {"sub.cc.u64 $0,$3,$4; subc.cc.u64 $1,$4,$5; subc.u64 $2,$5,$3;", "u64*3 = u64*3"},
    {"sub.cc.u32 $0,$3,$4; addc.cc.u32 $1,$4,$5; subc.u32 $2,$5,$3;", "u32*3 = u32*3"},
    {"add.cc.u64 $0,$3,$4; subc.cc.u64 $1,$4,$5; addc.u64 $2,$5,$3;", "u64*3 = u64*3"},
    {"<add,mul>.rn.f32.ftz $0,$1,$2;", "f32 = f32*2"},
    {"mad.lo.cc.u32 $0,$3,$4,$5; madc.hi.cc.<u,s>32 $1,$3,$4,$5; madc.lo.u32 $2,$5,$3,$4;", "u32*3 = u32*3"},
    {"mad.hi.cc.u64 $0,$2,$3,$4; madc.hi.u64 $1,$2,$3,$4;", "u64*2 = u64*3"},
  }, {
    // Bits and comparisons.
    {"<and,or,xor>.<pred,b16,b32,b64>", "T = T T"},
    {"not.<pred,b16,b32,b64>", "T = T"},
    {"cnot.b<16,32,64>", "T = T"},
    {"lop3.b32 $0,$1,$2,$3,<0,0x1a,0x96,0xe8,(0xf0 & 0xcc) | 0xaa,255>;", "u32 = u32*3"},
    {"<shl.b,shr.b,shr.u,shr.s><16,32,64>", "T = T ~u32"},
    {"<shl.b32,shr.u32,shr.s32>", "T = T u32"},
    {"shf.<l,r>.<clamp,wrap>.b32", "T = T T ~u32"},
    {"<popc,clz>.b<32,64>", "u32 = T"},
    {"brev.b<32,64>", "T = T"},
    {"bfind<,.shiftamt>.<s,u><32,64>", "u32 = T"},
    {"bfe.<s,u><32,64>", "T = T ~u32 ~u32"},
    {"bfi.b<32,64>", "T = T T ~u32 ~u32"},
    {"szext.<clamp,wrap>.<s,u>32", "T = T ~u32"},
    {"bmsk.<clamp,wrap>.b32", "T = ~u32 ~u32"},
    {"and.b32 t0,$2,31; and.b32 t1,$3,15; sub.s32 t1,t1,7; fns.b32 $0,$1,t0,t1;", "u32 = u32 ~u32 ~u32"},
    {"prmt.b32<,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16>", "u32 = u32*3"},
    {"mov.b64 {$0,$1},$3; mov.b64 $2,{$1,$0};", "u32 u32 u64 = u64"},
    {"setp.<eq,ne,lt,le,gt,ge>" INTEGERS, "pred = T T"},
    {"setp.<lo,ls,hi,hs>.u32", "pred = T T"},
    {"setp.lt.<and,or,xor>.s32 $0|$1,$2,$3,<,!>$4;", "pred*2 = s32 s32 pred"},
    {"setp" REAL_RELATIONS "<.f32,.ftz.f32,.f64,.f16,.ftz.f16>", "pred = T T"},
    {"setp.<lt,equ>.f16x2 $0|$1,$2,$3;", "pred*2 = f16x2 f16x2"},
    {"set.<lt,ne>.<u32,s32,f32>.<s32,u64,f32,f64>", "S = T T"},
    {"set.<ge,neu>.<f16.f16,f16x2.f16x2,u32.f16x2,u32.f16,u16.f16,f16.f32>", "S = T T"},
    {"selp.<b16,s32,u64,f32,f64>", "T = T T pred"},
    {"slct<.u32.s32,.f64.f32,.ftz.b16.f32>", "S = S S T"},
  }, {
    // Floats and doubles.
    {"<add,sub,mul><,.rn,.rz,.rm,.rp><,.ftz><,.sat>.f32", "T = T T"},
    {"<add,sub,mul><,.rn,.rz,.rm,.rp>.f64", "T = T T"},
    {"fma" ROUNDINGS "<.f32,.ftz.f32,.sat.f32,.ftz.sat.f32,.f64>", "T = T T T"},
    {"mad.<rn,rz>.<f32,f64>", "T = T T T"},
    {"div" ROUNDINGS "<.f32,.ftz.f32,.f64>", "T = T T"},
    {"<rcp,sqrt>" ROUNDINGS "<.f32,.ftz.f32,.f64>", "T = T"},
    {"<abs,neg><.f32,.ftz.f32,.f64>", "T = T"},
    {"<min,max><.f32,.ftz.f32,.NaN.f32,.f64>", "T = T T"},
    {"copysign.<f32,f64>", "T = T T"},
    {"testp.<finite,infinite,number,notanumber,normal,subnormal>.<f32,f64>", "pred = T"},
    {"mul.f32 t0,$1,$2; <add,sub>.f32 $0,<t0\\$3,$3\\t0>;", "f32 = f32*3"},
    {"div.<approx,full><,.ftz>.f32", "T = T T", 0x1p-22, 0x1p-126},
    {"<rcp,sqrt,rsqrt,ex2>.approx<,.ftz>.f32", "T = T", 0x1p-22, 0x1p-148},
    {"lg2.approx<,.ftz>.f32", "T = T", 0x1p-22, 0x1p-22},
    {"<sin,cos>.approx<,.ftz>.f32", "T = ~f32", 0, 0x1p-14},
    {"tanh.approx.f32", "T = T", 0x1p-11},
    {"rsqrt.approx.f64", "T = T", 0x1p-50},
    {"<rcp,rsqrt>.approx.ftz.f64", "T = ~f64", 0x1p-19},
  }, {
    // Halves.
    {"<add,sub,mul><,.rn><,.ftz><,.sat>" HALVES, "T = T T"},
    {"fma.rn<,.ftz><,.sat,.relu>" HALVES, "T = T T T"},
    {"fma.rn<,.relu>" BRAINS, "T = T T T"},
    {"<abs,neg><.f16,.ftz.f16,.f16x2,.bf16,.bf16x2>", "T = T"},
    {"<min,max><,.NaN><.f16,.ftz.f16,.f16x2,.bf16,.bf16x2>", "T = T T"},
    {"ex2.approx.f16", "T = T", 0x1p-9, 0x1p-24},
    {"tanh.approx.f16", "T = T", 0, 0x1p-10},
  }, {
    // Conversions.
    {"cvt.<s,u><8,16,32,64>.<s,u><8,16,32,64>", "S = T"},
    {"cvt.sat.<s8.s16,u8.s16,s8.u32,u16.s32,s16.s64,u32.s32,s32.u32,s32.s64,u32.u64,u64.s8,s64.u64>", "S = T"},
    {"cvt.<rni,rzi,rmi,rpi>.<s8,u8,s16,u16,s32,u32,s64,u64>.<f16,f32,f64>", "S = T"},
    {"cvt.<rmi,rpi>.ftz.<s32,u64>.f32", "S = T"},
  }, {
    {"cvt" ROUNDINGS ".<f16,f32,f64>.<s8,u16,s32,u32,s64,u64>", "S = T"},
    {"cvt.rn.sat.f32.s32", "S = T"},
    {"cvt.<rni,rzi,rmi,rpi><.f16.f16,.f32.f32,.ftz.f32.f32,.sat.f32.f32,.f64.f64>", "S = T"},
    {"cvt" ROUNDINGS "<.f16.f32,.ftz.f16.f32,.sat.f16.f32,.f16.f64,.f32.f64,.ftz.f32.f64>", "S = T"},
    {"cvt<.f32.f16,.f64.f16,.f64.f32,.ftz.f64.f32,.f32.bf16,.sat.f32.f32,.ftz.f32.f32,.sat.f64.f64,.sat.f32.f16>", "S = T"},
    {"cvt.<rn,rz><,.relu><,.satfinite>.<f16,bf16>.f32", "S = T"},
    {"cvt.<rn,rz><,.relu>.<f16x2,bf16x2>.f32", "S = T T"},
    {"cvt.rna.tf32.f32", "u32 = f32"},
    {"cvt.pack.sat.<s16,u16>.s32", "u32 = s32 s32"},
    {"cvt.pack.sat.<s8,u8,s4,u4,s2,u2>.s32.b32", "u32 = s32 ~u32 u32"},
  }, {
    // Bytes and half words.
    {"v<add,sub,absdiff,min,max,avrg><2,4>.<u32.u32.u32,s32.s32.s32,u32.s32.u32><,.sat,.add>", "u32 = u32*3"},
    {"vset<2,4>.<u32.u32,s32.s32>.<lt,eq><,.add>", "u32 = u32*3"},
    {"vadd4.s32.s32.u32.sat $0.b20,$1.b0527,$2.b3311,$3;", "u32 = u32*3"},
    {"vsub2.s32.s32.u32.add $0.h1,$1.h03,$2.h21,$3;", "u32 = u32*3"},
    {"v<add,sub,absdiff,min,max>.<u32.u32.u32,s32.s32.s32,s32.s32.s32.sat> $0,$1<,.b2>,$2.h1;", "u32 = u32*2"},
    {"vadd.s32.s32.s32.<add,min,max> $0,$1.b1,$2.h0,$3;", "u32 = u32*3"},
    {"vmax.u32.u32.u32 $0.b1,$1.b0,$2.b3,$3;", "u32 = u32*3"},
    {"vsh<l,r>.u32.u32.u32.<clamp,wrap>.add", "u32 = u32 ~u32 u32"},
    {"vset.s32.u32.<lt,ge>", "u32 = u32*2"},
  }, {
    // Atomics: the old value, and the new one.
    {"st.global.b32 [own],$2; atom.global.<and.b32,or.b32,xor.b32,exch.b32,add.u32,min.s32,max.u32,inc.u32,dec.u32> $0,[own],$3; ld.global.b32 $1,[own];", "u32*2 = u32*2"},
    {"st.shared.b32 [mine],$2; atom.shared.<add.s32,min.u32,max.s32,inc.u32> $0,[mine],$3; ld.shared.b32 $1,[mine];", "u32*2 = u32*2"},
    {"st.b64 [own],$2; atom.<and.b64,exch.b64,add.u64,min.s64,max.u64> $0,[own],$3; ld.b64 $1,[own];", "u64*2 = u64*2"},
    {"st.b16 [own],$2; atom.cas.b16 $0,[own],$3,$4; ld.b16 $1,[own];", "u16*2 = u16*3"},
    {"st.b32 [own],$2; atom.cas.b32 $0,[own],$3,$4; ld.b32 $1,[own];", "u32*2 = u32*3"},
    {"st.b64 [own],$2; atom.cas.b64 $0,[own],$3,$4; ld.b64 $1,[own];", "u64*2 = u64*3"},
    {"st.global.b32 [own],$1; red.global.add.f32 [own],$2; ld.volatile.global.b32 $0,[own];", "f32 = f32*2"},
    {"st.shared.b32 [mine],$1; red.shared.add.f32 [mine],$2; ld.shared.b32 $0,[mine];", "f32 = f32*2"},
    {"st.b64 [own],$2; atom.add.f64 $0,[own],$3; ld.b64 $1,[own];", "f64*2 = f64*2"},
    {"st.b16 [own],$2; atom.add.noftz.f16 $0,[own],$3; ld.b16 $1,[own];", "f16*2 = f16*2"},
    {"st.b32 [own],$2; atom.add.noftz.f16x2 $0,[own],$3; ld.b32 $1,[own];", "f16x2*2 = f16x2*2"},
    // Loads, stores and copies.
    {"st.b64 [own],$1; ld.<s8,u8,s16,u16,s32> $0,[own+4];", "u64 = u64"},
    {"st.v4.u8 [own],{$2,$3,$4,$5}; ld.v2.s16 {$0,$1},[own];", "u32*2 = u32*4"},
    {"st.v2.b64 [own],{$2,$3}; membar.gl; and.b32 t0,$4,15; cp.async.<ca,cg>.shared.global [mine],[own],16,t0; cp.async.wait_all; ld.shared.v2.b64 {$0,$1},[mine];", "u64*2 = u64*2 u32"},
    // Warps and blocks.
    {"shfl.sync.<up,down,bfly,idx>.b32 $0|$1,$2,$3,<0,31,0x181f,0x1800,0x1007>,-1;", "u32 pred = u32 ~u32"},
    {"vote.sync.<all,any,uni>.pred $0,<,!>$1,-1;", "pred = pred"},
    {"vote.sync.ballot.b32 $0,$1,-1;", "u32 = pred"},
    {"match.any.sync.b32 $0,$1,-1;", "u32 = ~u32"},
    {"match.any.sync.b64 $0,$1,-1;", "u32 = u64"},
    {"match.all.sync.b32 $0|$1,$2,-1;", "u32 pred = u32"},
    {"redux.sync.<add.s32,min.s32,min.u32,max.s32,max.u32,and.b32,or.b32,xor.b32> $0,$1,-1;", "u32 = u32"},
    {"vote.sync.ballot.b32 t0,$2,-1; mov.b32 $0,0; @$2 redux.sync.add.u32 $0,$1,t0;", "u32 = u32 pred"},
    {"mov.u32 $0,%<laneid,lanemask_eq,lanemask_lt,lanemask_le,lanemask_gt,lanemask_ge,tid.x,ntid.x,ctaid.x,nctaid.y>;", "u32 ="},
    {"bar.red.popc.u32 $0,0,<,!>$1;", "u32 = pred"},
    {"bar.red.<and,or>.pred $0,1,32,$1;", "pred = pred"},
  }, {
    // Tensor cores.
    {"st.shared.v4.b32 [mine],{$4,$5,$6,$7}; bar.warp.sync -1; ldmatrix.sync.aligned.m8n8.x4<,.trans>.shared.b16 {$0,$1,$2,$3},[mine];", "u32*4 = u32*4"},
    {"st.shared.v4.b32 [mine],{$1,$2,$3,$4}; bar.warp.sync -1; ldmatrix.sync.aligned.m8n8.x1<,.trans>.shared.b16 {$0},[mine];", "u32 = u32*4"},
    {"movmatrix.sync.aligned.m8n8.trans.b16", "u32 = u32"},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "f32*4 = ~f16x2*6 ~f32*4"},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13}; ", "f32*4 = f16x2*6 f32*4"},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "f32*4 = ~bf16x2*6 ~f32*4"},
    {"mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {$0,$1},{$2,$3,$4,$5},{$6,$7},{$8,$9};", "f16x2*2 = ~f16x2*8"},
    {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {$0,$1,$2,$3},{$4,$5},{$6},{$7,$8,$9,$10};", "f32*4 = ~f16x2*3 ~f32*4"},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "f32*4 = ~f32*10"},
    {"mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {$0,$1,$2,$3},{$4,$5},{$6},{$7,$8,$9,$10};", "f32*4 = ~f32*7"},
    {"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64<,.rz> {$0,$1},{$2},{$3},{$4,$5};", "f64*2 = ~f64*4"},
    {"mma.sync.aligned.m8n8k4.<row,col>.<row,col>.f32.f16.f16.f32 {$0,$1,$2,$3,$4,$5,$6,$7},{$8,$9},{$10,$11},{$12,$13,$14,$15,$16,$17,$18,$19};", "f32*8 = ~f16x2*4 ~f32*8", 0x1p-21, 0x1p-10},
    {"mma.sync.aligned.m16n8k32.row.col<,.satfinite>.s32.<s8.s8,u8.s8>.s32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "u32*4 = u32*10"},
    {"mma.sync.aligned.m16n8k64.row.col.s32.s4.u4.s32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "u32*4 = u32*10"},
    {"mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.<xor,and>.popc {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9},{$10,$11,$12,$13};", "u32*4 = u32*10"},
    {ANY_TWO_OF_FOUR("$8") "mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0,$1,$2,$3},{$4,$5},{$6,$7},{$9,$10,$11,$12},t0,<0,3>;", "f32*4 = ~f16x2*4 u32 ~f32*4"},
    {ANY_TWO_OF_FOUR("$12") "mma.sp.sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9,$10,$11},{$13,$14,$15,$16},t0,<0,1>;", "f32*4 = ~bf16x2*8 u32 ~f32*4"},
    {"and.b32 t0,$12,0x22222222; mad.lo.u32 t0,t0,5,0x44444444; mma.sp.sync.aligned.m16n8k16.row.col.f32.tf32.tf32.f32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9,$10,$11},{$13,$14,$15,$16},t0,1;", "f32*4 = ~f32*8 u32 ~f32*4"},
    {ANY_TWO_OF_FOUR("$8") "mma.sp.sync.aligned.<m16n8k32.row.col.s32.s8.u8,m16n8k64.row.col.s32.u4.s4>.s32 {$0,$1,$2,$3},{$4,$5},{$6,$7},{$9,$10,$11,$12},t0,1;", "u32*4 = u32*9"},
    {ANY_TWO_OF_FOUR("$12") "mma.sp.sync.aligned.<m16n8k64.row.col.s32.s8.s8,m16n8k128.row.col.s32.s4.s4>.s32 {$0,$1,$2,$3},{$4,$5,$6,$7},{$8,$9,$10,$11},{$13,$14,$15,$16},t0,0;", "u32*4 = u32*13"},
    {"mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {$0,$1},{$2},{$3},{$4,$5};", "u32*2 = u32*4"},
    {"st.shared.v4.b32 [mine],{$8,$9,$10,$11}; st.shared.v4.b32 [mine+512],{$12,$13,$14,$15}; bar.warp.sync -1;"
     "wmma.load.a.sync.aligned.@1.@0.shared.f16 {t0,t1,t2,t3,t4,t5,t6,t7},[tile];"
     "wmma.load.b.sync.aligned.@2.@0.shared.f16 {t8,t9,t10,t11,t12,t13,t14,t15},[tile]; bar.warp.sync -1;"
     "st.shared.v4.b32 [mine],{$16,$17,$18,$19}; st.shared.v4.b32 [mine+512],{$19,$18,$17,$16}; bar.warp.sync -1;"
     "wmma.load.c.sync.aligned.col.@0.shared.f32 {$0,$1,$2,$3,$4,$5,$6,$7},[tile];"
     "wmma.mma.sync.aligned.<m16n16k16,m8n32k16,m32n8k16>.<row,col>.<row,col>.f32.f32 {$0,$1,$2,$3,$4,$5,$6,$7},{t0,t1,t2,t3,t4,t5,t6,t7},{t8,t9,t10,t11,t12,t13,t14,t15},{$0,$1,$2,$3,$4,$5,$6,$7};"
     "wmma.store.d.sync.aligned.row.@0.shared.f32 [tile],{$0,$1,$2,$3,$4,$5,$6,$7}; bar.warp.sync -1;"
     "ld.shared.v4.b32 {$0,$1,$2,$3},[mine]; ld.shared.v4.b32 {$4,$5,$6,$7},[mine+512];", "f32*8 = ~f16x2*8 ~f32*4"},
    {"st.shared.v4.b32 [mine],{$8,$9,$10,$11}; st.shared.v4.b32 [mine+512],{$12,$13,$14,$15}; bar.warp.sync -1;"
     "wmma.load.a.sync.aligned.@0.m16n16k16.shared.s8 {t0,t1},[tile],32; wmma.load.b.sync.aligned.@1.m16n16k16.shared.s8 {t2,t3},[tile+512];"
     "wmma.load.c.sync.aligned.row.m16n16k16.shared.s32 {$0,$1,$2,$3,$4,$5,$6,$7},[tile];"
     "wmma.mma.sync.aligned.<row,col>.<row,col>.m16n16k16.s32.s8.s8.s32 {$0,$1,$2,$3,$4,$5,$6,$7},{t0,t1},{t2,t3},{$0,$1,$2,$3,$4,$5,$6,$7};", "u32*8 = u32*8"},
    {"st.shared.v4.b32 [mine],{$8,$9,$10,$11}; st.shared.v4.b32 [mine+512],{$12,$13,$14,$15}; bar.warp.sync -1;"
     "wmma.load.a.sync.aligned.@0.m16n16k8.shared.tf32 {t0,t1,t2,t3},[tile]; wmma.load.b.sync.aligned.col.m16n16k8.shared.tf32 {t4,t5,t6,t7},[tile+512];"
     "wmma.load.c.sync.aligned.row.m16n16k8.shared.f32 {$0,$1,$2,$3,$4,$5,$6,$7},[tile];"
     "wmma.mma.sync.aligned.<row,col>.col.m16n16k8.f32.tf32.tf32.f32 {$0,$1,$2,$3,$4,$5,$6,$7},{t0,t1,t2,t3},{t4,t5,t6,t7},{$0,$1,$2,$3,$4,$5,$6,$7};", "f32*8 = ~f32*8", 0x1p-20, 0x1p-8},
}};
// clang-format on

}  // namespace testing_kjit::ptx
