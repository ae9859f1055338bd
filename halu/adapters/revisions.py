"""What stands for each built-in adapter's file in a run's fingerprint, so that tidying one stops no run.

When a change alters what an adapter records, put any new value here. These first ones are the
hashes under which runs of format 1 know the files. An adapter that is not listed goes by its file.
"""

_REVISIONS = {
    "baselines.bm25": "47a5033920fb0f28a0d462fd2a36e00bb3900e88aaab2a72f59948982e3a394f",
    "baselines.demo": "2",
    "baselines.facts": "3c90cf7c081445154e95e5d0a0285bdb492a6a7aaff696a4e8609655de0ad1cf",
    "baselines.none": "2854a6c5cc0e817b76e697fb29e3a7e541888cc83c0701f3019188dbb4ac763d",
    "baselines.oracle": "c208cb1629985137ae798098d21e0df2404f6e5d96efc5f3cd7e4bd739217aca",
    "baselines.window": "7e839fc0ea8fdac60b7746914cd0502c4682485a38d03ec720bb423d6611171c",
    "designs.gam": "a35a124e8dc04209f9d9a6b03bbbceb78789dd2d51702cd2e6968c27c35b3d92",
    "designs.hybrid": "2ca77736cfaaec420512cb7512e2a3c2ecf2342d0da08ac136b29f4f6c3bd74e",
    "designs.llm_facts": "63e49840cf43725f6da0c88001c69b70c80d9b7ebcb9a7f0ce4601e253a021d3",
    "designs.rag_slices": "98de292a1ee9823430ab676e907e632d24e51a2708a249e4318a628dc96bdf91",
    "designs.runbook_c": "aba4780eddcd144b9fc2efa1f1ce8416c1f4fd70b1364da7292dbd168baa89a0",
    "designs.runbook_r": "5c42dc2fb4d54c294a1697a36d8f94242d48d382aa39254b41647f4aeb0a2c46",
    "http": "ddee7766a7f8013f4ac72f251eeb83fd652301a49ec7b511c7cb9b6df834e7c0",
    "products.graphiti": "c69b74bbbf69ce7c9192c109e1f9c8c88a95e866b2052b66efa629f9a0de4a5c",
    "products.hosted": "46f949c94d2c2f376d1bcb184cb8830451919aaa6d163510028b196240b3cd11",
    "products.langmem": "05f12624529e2e64f84f14671f5ec6e733e2a66115e61798eb5264d7b2dfe9c9",
    "products.letta": "2",
    "products.mem0": "2",
    "products.mem0_platform": "2",
    "products.memobase": "2",
    "products.memos": "2",
    "products.supermemory": "2",
    "products.zep": "38b23722c82d6fa2197dceae9d3b28bc0c26e77ec0958e5fe9f5b0b7747ae992",
}
REVISIONS = {f"halu.adapters.{module}": revision for module, revision in _REVISIONS.items()}
